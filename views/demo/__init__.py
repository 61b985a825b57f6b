"""The demo: a stand-in agent, and a tour that supervises it with the real commands."""
