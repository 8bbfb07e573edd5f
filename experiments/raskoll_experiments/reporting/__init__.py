"""The templates, styles and plotting helpers that the HTML reports share."""
