# The paper's: the rows whose dropout passes vary most
name: mcdue
