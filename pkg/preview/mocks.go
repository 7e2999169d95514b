package preview

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

// maxDelay is that of the longest request.
const maxDelay = 24 * time.Hour

// Checked is a record that can tell what is wrong with it.
type Checked interface {
	Check() error
}

// List reads records. It fails with a Fault that names the place of the first bad one.
func List[T Checked](place string, written []json.RawMessage) ([]T, error) {
	records := make([]T, len(written))
	for i, text := range written {
		at := fmt.Sprintf("%s[%d]", place, i)
		if err := Decode(at, text, &records[i]); err != nil {
			return nil, err
		}
		if err := records[i].Check(); err != nil {
			return nil, Faultf("%s: %v.", at, err)
		}
	}
	return records, nil
}

// Mocks reads a stage's mock records, of which there may be none.
func Mocks[T Checked](c Config, stage string) ([]T, error) {
	return List[T]("outputs."+stage+".data", c.Output(stage))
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
