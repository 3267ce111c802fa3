# A Suzuki coupling on a grid of four numbers: the yield (campaign, maximise)
name: suzuki_tetrazole
