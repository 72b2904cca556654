"""Language models, and the gateway that every call passes."""
