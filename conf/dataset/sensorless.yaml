# Motor currents: drive faults (11 classes)
name: sensorless
