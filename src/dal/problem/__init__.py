"""What is asked: the roles of columns, goals and limits, search spaces, and their one parser."""
