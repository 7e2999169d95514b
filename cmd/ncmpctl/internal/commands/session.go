// Package commands holds the commands that work through the REST API.
package commands

import (
	"context"
	"encoding/json"

	"github.com/alecthomas/kong"
	"github.com/tidwall/gjson"

	"example.com/ncmp/cmd/ncmpctl/internal/api"
	"example.com/ncmp/cmd/ncmpctl/internal/input"
	"example.com/ncmp/cmd/ncmpctl/internal/output"
)

// Flags are those of every command here.
type Flags struct {
	api.Flags `group:"Gateway"`
	output.Format
}

// AfterApply gives the command's Run a Session. kong calls it for the command that was chosen.
func (f *Flags) AfterApply(ctx context.Context, command *kong.Context) error {
	return command.BindToProvider(func() (Session, error) {
		client, err := f.Connect()
		return Session{ctx, client, f.Format}, err
	})
}

// Session is one run of a command.
type Session struct {
	ctx     context.Context
	gateway *api.Client
	output.Format
}

func (s Session) get(path string) (body json.RawMessage, err error) {
	err = s.gateway.Do(s.ctx, api.Get(path, nil), &body)
	return body, err
}

func column(heading, path string) output.Column {
	return output.Column{Heading: heading, Path: path}
}

// columns are headed by their members' names, as in the API and in the files that are read.
func columns(paths ...string) (all []output.Column) {
	for _, path := range paths {
		all = append(all, column(path, path))
	}
	return all
}

func elements(body json.RawMessage, path string) (items []json.RawMessage) {
	for _, item := range gjson.GetBytes(body, path).Array() {
		items = append(items, json.RawMessage(item.Raw))
	}
	return items
}

func (s Session) readBody(path string) (json.RawMessage, error) {
	file, err := input.Read(s.ctx, path)
	if err != nil {
		return nil, err
	}
	return file.Body()
}
