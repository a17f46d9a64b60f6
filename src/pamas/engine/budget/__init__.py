"""The decision budget: how many posts a day go before moderators, and which."""
