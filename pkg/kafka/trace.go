package kafka

import "example.com/ncmp/pkg/tracing"

// Traced returns the record with the headers that place it in a trace, if there is one.
func (r Record) Traced(parent tracing.Parent) Record {
	for name, value := range parent.Headers {
		r.Headers = append(r.Headers, Header{name, value})
	}
	return r
}
