"""Chromium, behind a proxy that lets through only what the host granted."""
