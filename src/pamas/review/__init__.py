"""All that language models and evidence add. It is off until it is configured."""
