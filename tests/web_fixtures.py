"""Fixtures of the web tests. No crawl runs without the stand-in network."""

import os
import socket

import aiohappyeyeballs
import pytest
from web_site import Memory, Network

from peafly.web import host


@pytest.fixture
def network(monkeypatch):
    network = Network()
    monkeypatch.setattr(socket, "getaddrinfo", network.getaddrinfo)
    monkeypatch.setattr(aiohappyeyeballs, "start_connection", network.start_connection)
    monkeypatch.setattr(host, "FIRST_BACK_OFF_SECONDS", 0.01)
    monkeypatch.setattr(host, "MAX_BACK_OFF_SECONDS", 0.04)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    # With no proxy variable at all, macOS and Windows would use the system's proxy.
    monkeypatch.setenv("no_proxy", "none.test")
    yield network
    for server in network.servers:
        server.stop()


@pytest.fixture
def memory(network):
    return Memory()
