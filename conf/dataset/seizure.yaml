# EEG seconds: seizure or not (2 classes)
name: seizure
