package request

import (
	"strings"

	dmiv1 "example.com/ncmp/proto/dmi/v1"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
)

const (
	// uncountedHandleBytes spares small requests the update of the counter of stored bytes.
	uncountedHandleBytes = 32 << 10
	// Copies of handles below both of these cost less than the targets' own rows.
	freeCopyBytes, freeCopyBytesPerTarget = 1 << 20, 256

	// sharedSuffix marks the queue of a request with SharedHandles. Version 0.1.0 would send those
	// targets without their properties. It takes the name for an invalid URL, and sends nothing.
	sharedSuffix = "#shared"
)

func sizeOf(handle *dmiv1.Handle) int {
	size := len(handle.GetId()) + len(handle.GetModuleSetTag())
	for name, value := range handle.GetProperties() {
		size += len(name) + len(value)
	}
	return size
}

// CallBytes is the memory that a call about these handles takes while it is encoded and sent.
func CallBytes(handles []*dmiv1.Handle) (size int64) {
	const copies = 3 // the encoder's buffer doubles as it fills, and is then copied
	for _, handle := range handles {
		size += copies * int64(sizeOf(handle))
	}
	return size
}

// LargestWrite bounds what one of the request's writes sends: a body and a handle.
func (p *Plan) LargestWrite() int {
	body, handle := 0, 0
	for _, data := range p.Bodies {
		body = max(body, len(data))
	}
	for _, chunk := range p.Chunks {
		if chunk.Writes {
			for _, h := range chunk.Handles {
				handle = max(handle, sizeOf(h))
			}
		}
	}
	return body + handle
}

// placeHandles decides whether handles are stored with their targets, which saves a read, or once each.
func (p *Plan) placeHandles(handles []*ncmpv1.RoutedHandle) {
	r, distinct, stored := p.Request, 0, 0
	for _, routed := range handles {
		distinct += sizeOf(routed.GetHandle())
	}
	for _, chunk := range p.Chunks {
		stored += chunk.handleBytes
	}
	if stored-distinct > max(freeCopyBytes, freeCopyBytesPerTarget*r.Targets.Len()) {
		r.SharedHandles, stored = true, distinct
		for _, routed := range handles {
			p.Handles = append(p.Handles, routed.GetHandle())
		}
	}
	if stored > uncountedHandleBytes {
		r.HandleBytes = int64(stored)
	}
}

// Queue is the name under which the request's targets wait for a plugin.
func (r *Request) Queue(plugin string) string {
	if r.SharedHandles {
		return plugin + sharedSuffix
	}
	return plugin
}

// PluginOf undoes Queue.
func PluginOf(queue string) string {
	return strings.TrimSuffix(queue, sharedSuffix)
}
