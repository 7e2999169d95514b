package yang

const (
	maxModuleSize  = 32 << 20  // bytes of one module's text
	maxModuleNodes = 1 << 20   // nodes of one module, with its groupings expanded
	maxSchemaNodes = 4 << 20   // nodes of all modules
	maxDocument    = 256 << 20 // bytes of XML or JSON
	maxDataNodes   = 8 << 20   // nodes of one document
	maxExpression  = 16 << 10  // bytes of an XPath or of fields
	maxNesting     = 128       // levels of statements, of definitions that refer to others, and of data
	maxPatchEdits  = 10_000
	maxReported    = 100 // faults of one body, and names in Tree.Skipped
)
