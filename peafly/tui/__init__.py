"""The interactive screen: prompt_toolkit for keys and layout, rich for what is shown."""
