# Census records: income above 50,000 dollars (2 classes)
name: adult
