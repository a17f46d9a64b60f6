"""The moderation loop: moderators label only what they are shown."""
