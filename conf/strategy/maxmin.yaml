# The row farthest from all labelled and picked rows
name: maxmin
