package history

// Copy is config-manager's data of a device at the end, beside the device's own. Both are JSON with its members sorted.
type Copy struct {
	Handle, Held, Device string
	Stale                bool
}

// Copies checks that every copy ends up equal to its device, and knows that it is.
func Copies(h *History) []Violation {
	var v violations
	for _, c := range h.Copies {
		if c.Held != c.Device {
			v.add("different", "the copy of %s is %s, and the device has %s", c.Handle, c.Held, c.Device)
		} else if c.Stale {
			v.add("stale", "%s is not read again", c.Handle)
		}
	}
	return v
}
