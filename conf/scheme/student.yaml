# A student of the teacher's labels, on synthetic and real rows together
name: student
