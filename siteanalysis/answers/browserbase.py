"""A remote browser from Browserbase."""

from collections.abc import Mapping
from typing import Any

import aiohttp

from siteanalysis.endpoints import checked_key

API = "https://api.browserbase.com"


async def open_session(config: Mapping[str, Any]) -> str:
    """Start a session and return its CDP address, which is a secret. The session ends when its client disconnects."""
    if (
        not isinstance(config, Mapping)
        or not config.get("api_key")
        or config.keys() - {"api_key", "project_id", "base_url"}
    ):
        raise ValueError("browser_base must be a dict of api_key and project_id")
    key = checked_key(config["api_key"])
    body = {"projectId": config["project_id"]} if config.get("project_id") else {}
    url = f"{config.get('base_url', API).rstrip('/')}/v1/sessions"
    failure: Exception
    try:
        async with (
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(60), trust_env=True) as http,
            http.post(url, json=body, headers={"X-BB-API-Key": key}, allow_redirects=False) as response,
        ):
            if response.status in (200, 201):
                return str((await response.json())["connectUrl"])
            said = (await response.text()).replace(key, "***")[:300]
            kind = PermissionError if response.status in (401, 403) else RuntimeError
            failure = kind(f"Browserbase refused a session with {response.status} ({said}); check browser_base")
    except (aiohttp.ClientError, TimeoutError) as error:
        failure = ConnectionError(f"could not reach Browserbase at {url} ({type(error).__name__})")
    raise failure  # out here, it is not chained to an error that holds the request's headers
