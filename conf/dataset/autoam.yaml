# Settings of a 3D printer: the print's score (campaign, maximise)
name: autoam
