"""Models, storage, extraction and interfaces. Programs need only `Client` or `AsyncClient`."""

lazy from .client.async_client import AsyncClient
lazy from .client.client import Client
lazy from .errors import LsearchError

__all__ = ["AsyncClient", "Client", "LsearchError"]
