"""Python that makes problems from their descriptions, and traces them on request."""
