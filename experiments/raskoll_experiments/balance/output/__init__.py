"""The files of a balance report: HTML, JSON, CSV and replays."""

FORMAT, FORMAT_VERSION = "raskoll-balance", 1
