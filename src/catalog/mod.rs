//! MCP tool catalogs.
