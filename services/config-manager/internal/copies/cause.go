package copies

// Cause is something that may have changed a device: a write through NCMP, or a change event that names a user.
type Cause struct {
	HandleID          string `json:"-"`
	Started, Finished Time   `json:"-"`

	// The tags are a storage format. An event has only Resource and User.
	Resource  string `json:"resource"`
	RequestID string `json:"requestId,omitzero"`
	Client    string `json:"client,omitzero"`
	Comment   string `json:"comment,omitzero"`
	Operation string `json:"operation,omitzero"`
	Unknown   bool   `json:"unknown,omitzero"`
	User      string `json:"user,omitzero"`
}

// LastEffect is the latest time at which a cause is taken to have changed its device.
func (s Schedule) LastEffect(c Cause) Time {
	if c.Unknown {
		return c.Finished.Add(recheckIntervals * s.MinInterval)
	}
	return c.Finished
}
