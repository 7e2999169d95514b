// Package yang translates between RESTCONF's paths and JSON and NETCONF's XML, by a device's YANG
// modules. It also validates, edits and compares such data. It does no I/O.
//
// [Load] makes a [Schema] of module texts, and the schema parses a [Path]. From there:
//
//   - a read is a [Query], whose reply [Schema.DecodeXML] turns into a [Tree];
//   - a write is an [Edit], from [NewEdit] or [ParsePatch];
//   - an RPC or action is [Path.EncodeInput] and [Path.DecodeOutput];
//   - [Diff] compares two trees, and [Tree.Apply] edits one;
//   - [Schema.Top] describes the nodes to code that walks JSON by itself.
//
// Schemas, paths, queries and trees never change, and are safe for concurrent use. What is wrong
// with a client's input is reported as an [*Error].
//
// Constraints that depend on the rest of the datastore are left to the device: must, when,
// mandatory, unique, min-elements, max-elements and require-instance.
package yang
