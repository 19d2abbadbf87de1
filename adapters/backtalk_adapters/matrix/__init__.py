"""Matrix. Backtalk speaks the client-server API itself, and uses matrix-nio for Olm and Megolm."""

from backtalk_adapters.matrix.adapter import MatrixAdapter

__all__ = ["MatrixAdapter"]
