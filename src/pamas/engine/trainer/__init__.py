"""The stage that learns from labels, and the records that it keeps."""
