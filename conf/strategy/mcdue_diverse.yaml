# LCMD on dropout passes
name: mcdue_diverse
