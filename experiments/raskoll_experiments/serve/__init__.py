"""The stateless move service of `raskoll serve`. Its modules need the `serve` extra, except `limits`."""
