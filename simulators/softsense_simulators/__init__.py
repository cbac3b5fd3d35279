"""Synthetic plants and wells, file replay, an embedded broker and the demo."""
