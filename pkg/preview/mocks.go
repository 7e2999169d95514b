package preview

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

const (
	// maxDelay is that of the longest request.
	maxDelay   = 24 * time.Hour
	maxRecords = 100_000
)

// Records is a JSON array that is refused for its length before its elements take any memory.
type Records []json.RawMessage

// UnmarshalJSON is given valid JSON.
func (r *Records) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	if opening, _ := decoder.Token(); opening != json.Delim('[') {
		return errors.New("a list of records is a JSON array")
	}
	for *r = nil; decoder.More(); {
		if len(*r) == maxRecords {
			return fmt.Errorf("a list takes at most %d records", maxRecords)
		}
		*r = append(*r, nil)
		if err := decoder.Decode(&(*r)[len(*r)-1]); err != nil {
			return err
		}
	}
	return nil
}

// Checked is a record that can tell what is wrong with it.
type Checked interface {
	Check() error
}

// Mocks reads a stage's mock records, of which there may be none. Its Fault names the place of the first bad one.
func Mocks[T Checked](c Config, stage string) ([]T, error) {
	written := c.Output(stage)
	records := make([]T, len(written))
	for i, text := range written {
		at := fmt.Sprintf("outputs.%s.data[%d]", stage, i)
		if err := Decode(at, text, &records[i]); err != nil {
			return nil, err
		}
		if err := records[i].Check(); err != nil {
			return nil, Faultf("%s: %v.", at, err)
		}
	}
	return records, nil
}

// Delay is simulated time, written as in "45s".
type Delay time.Duration

// UnmarshalText takes up to a day.
func (d *Delay) UnmarshalText(text []byte) error {
	delay, err := time.ParseDuration(string(text))
	if err != nil || delay < 0 || delay > maxDelay {
		return fmt.Errorf("%.40q is not a duration such as 45s, up to 24h", text)
	}
	*d = Delay(delay)
	return nil
}

// MarshalText is the reverse.
func (d Delay) MarshalText() ([]byte, error) {
	return []byte(time.Duration(d).String()), nil
}

// Handle is a mock of the stage resolve: a handle in place of the inventory's.
type Handle struct {
	ID           string            `json:"cmHandle"`
	AlternateID  string            `json:"alternateId"`
	Plugin       string            `json:"plugin"`
	State        string            `json:"state"`
	ModuleSetTag string            `json:"moduleSetTag"`
	Private      map[string]string `json:"privateProperties"`
}

// Check implements Checked.
func (h Handle) Check() error {
	switch state := cmp.Or(h.State, "READY"); {
	case h.ID == "" || h.Plugin == "":
		return errors.New("it needs cmHandle and plugin")
	case state != "READY" && state != "ADVISED" && state != "LOCKED":
		return errors.New("its state is not READY, ADVISED or LOCKED")
	}
	return nil
}
