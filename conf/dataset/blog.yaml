# Blog posts: comments in the next day (regression)
name: blog
