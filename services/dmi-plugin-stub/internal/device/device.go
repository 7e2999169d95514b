package device

import (
	"strings"

	"example.com/ncmp/pkg/plugin"
	"example.com/ncmp/services/dmi-plugin-stub/internal/tree"
)

// Device is a snapshot of one device.
type Device struct {
	Behaviour Behaviour

	id      string
	fleet   *Fleet
	written []byte
}

// Query is a checked read, which any number of devices can answer.
type Query struct {
	operational bool
	path        tree.Path
	options     tree.Options
	xml         bool
}

// NewQuery checks a read. It gives XML only to a client that takes no JSON.
func NewQuery(read plugin.Read) (Query, error) {
	accept := strings.ToLower(read.Accept)
	q := Query{
		operational: read.Datastore == plugin.Operational,
		xml:         strings.Contains(accept, "xml") && !strings.Contains(accept, "json") && !strings.Contains(accept, "*/*"),
	}
	var err error
	if q.path, err = tree.ParsePath(read.Resource); err != nil {
		return q, err
	}
	q.options, err = tree.ParseOptions(read.Options)
	return q, err
}

// Read answers a query, whatever the device's behaviour.
func (d Device) Read(q Query) (plugin.Answer, error) {
	data, err := d.running()
	if err != nil {
		return plugin.Answer{}, err
	}
	if q.operational {
		data = tree.Join(data, d.fleet.state)
	}
	if data, err = data.Read(q.path, q.options); err != nil {
		return plugin.Answer{}, err
	}
	if q.xml {
		body, err := data.XML()
		return plugin.Answer{ContentType: "application/yang-data+xml", Body: body}, err
	}
	return plugin.Answer{ContentType: "application/json", Body: data.JSON()}, nil
}

// running shares nodes among devices, so it must only be read.
func (d Device) running() (*tree.Node, error) {
	if d.written != nil {
		return tree.Parse(d.written)
	}
	radio, err := factoryRadio(d.id)
	if err != nil {
		return nil, err
	}
	return tree.Join(d.fleet.bookstore, radio), nil
}

// Validate fails as the write would.
func (d Device) Validate(write plugin.Write) error {
	_, err := d.after(func(data *tree.Node) error { return apply(data, write) })
	return err
}

// ReadObject answers a read of a managed object.
func (d Device) ReadObject(path tree.Path, scope tree.Scope) ([]byte, error) {
	data, err := d.running()
	if err != nil {
		return nil, err
	}
	return data.ReadObject(path, scope)
}

// after returns the running datastore as a change leaves it.
func (d Device) after(change func(*tree.Node) error) ([]byte, error) {
	shared, err := d.running()
	if err != nil {
		return nil, err
	}
	data, err := tree.Parse(shared.JSON())
	if err != nil {
		return nil, err
	}
	if err := change(data); err != nil {
		return nil, err
	}
	// Writes at ever deeper paths can nest further than the parser goes.
	encoded := data.JSON()
	_, err = tree.Parse(encoded)
	return encoded, err
}

func apply(data *tree.Node, write plugin.Write) error {
	path, err := tree.ParsePath(write.Resource)
	if err != nil {
		return err
	}
	if write.Operation == plugin.Delete {
		return data.Delete(path)
	}
	body, err := tree.Parse(write.Data)
	if err != nil {
		return err
	}
	switch write.Operation {
	case plugin.Create:
		return data.Create(path, body)
	case plugin.Update:
		return data.Replace(path, body)
	default:
		return data.Patch(path, body)
	}
}
