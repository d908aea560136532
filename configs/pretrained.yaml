# The default recipe with a pretrained network's tokens as further views. It suits colour photographs.
# It needs `pip install 'gmmtex[pretrained]'`, and downloads the network's weights (88 MB) once.
regions: whole
features: {kind: pretrained, network: facebook/dinov2-small}
mixture: {fit: anchored}
measure: {kind: log-euclidean}
classifier: {kind: kernel-ridge}
splits: {train: 0.8, repeats: 10, seed: 0}
