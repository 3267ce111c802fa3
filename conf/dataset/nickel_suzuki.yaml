# A nickel-catalysed Suzuki coupling: the product's area (campaign, maximise)
name: nickel_suzuki
