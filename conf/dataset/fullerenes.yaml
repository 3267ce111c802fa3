# A flow synthesis of fullerene adducts: the product's share (campaign, maximise)
name: fullerenes
