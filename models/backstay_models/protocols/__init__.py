"""Wire formats. Each is a module that fits `wire.WireProtocol` and is listed in `registry`."""
