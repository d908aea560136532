# Scale invariance: the default recipe trains on KTH-TIPS at its middle scale, and is tested on the other eight.
dataset:
  name: kth-tips
splits: {train_on: scale_5_}
