"""Where images come from: the public sets, class folders and the demo."""
