package commands

import (
	"fmt"
	"net/url"

	"example.com/ncmp/cmd/ncmpctl/internal/api"
	"example.com/ncmp/cmd/ncmpctl/internal/exit"
	"example.com/ncmp/cmd/ncmpctl/internal/output"
)

const deadLettersPath = "/ncmp/v1/dead-letters"

// DeadLetters is `ncmpctl dead-letters`.
type DeadLetters struct {
	Flags
	List   listLetters   `cmd:"" help:"List the records that could not be handled, newest first." example:"dead-letters list"`
	Show   showLetter    `cmd:"" help:"Show one whole." example:"dead-letters show 0-17"`
	Replay replayLetters `cmd:"" help:"Send inputs to their origin again, and undeliverable records to their destination." example:"dead-letters replay 0-17 2-4"`
}

func letterColumns() []output.Column {
	return append(columns("id", "time", "reason"), column("origin", "origin.topic"), column("destination", "destination"), column("details", "details"))
}

type listLetters struct {
	Limit int `default:"20" help:"At most this many; 0 is all."`
}

func (c listLetters) Run(s Session) error {
	letters, err := s.gateway.List(s.ctx, deadLettersPath, "deadLetters", url.Values{}, c.Limit)
	if err != nil {
		return err
	}
	return s.List(letters, letterColumns()...)
}

type showLetter struct {
	ID string `arg:"" help:"The letter's id."`
}

func (c showLetter) Run(s Session) error {
	letter, err := s.get(deadLettersPath + "/" + url.PathEscape(c.ID))
	if err != nil {
		return err
	}
	return s.Object(letter, append(letterColumns(), columns("key", "headers", "value", "valueBase64")...)...)
}

type replayLetters struct {
	IDs []string `arg:"" name:"id" help:"The letters' ids."`
}

func (c replayLetters) Run(s Session) error {
	for i, id := range c.IDs {
		var replayed struct{ Topic string }
		if err := s.gateway.Do(s.ctx, api.Post(deadLettersPath+"/"+url.PathEscape(id)+"/replay", nil), &replayed); err != nil && i > 0 {
			return exit.PartialFailure("stopped at %s: %w", id, err)
		} else if err != nil {
			return fmt.Errorf("%s: %w", id, err)
		}
		output.Note("%s is replayed to %s", id, replayed.Topic)
	}
	return nil
}
