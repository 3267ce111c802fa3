# Online news: shares of an article (regression)
name: news
