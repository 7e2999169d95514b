package previews

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"example.com/ncmp/internal/safetext"
	"example.com/ncmp/pkg/preview"
)

const (
	defaultRecords = 100
	mostRecords    = 5000
)

// Request starts a preview. Its other members, such as artifact and name, are only echoed.
type Request struct {
	Preview *struct {
		Program string            `json:"programId"`
		Args    map[string]string `json:"runtimeArgs"`
		// Minutes shortens the longest run.
		Minutes *float64 `json:"timeout"`
	} `json:"preview"`
	Config struct {
		Input   json.RawMessage `json:"input"`
		App     json.RawMessage `json:"appPreviewConfig"`
		Records *int            `json:"numOfRecordsPreview"`
	} `json:"config"`

	// Body is the request as it was sent.
	Body json.RawMessage `json:"-"`
}

// program is empty for one that does not exist.
func (r Request) program() string {
	if slices.ContainsFunc(preview.Programs(), func(d preview.Description) bool { return d.ID == r.Preview.Program }) {
		return r.Preview.Program
	}
	return ""
}

func (r Request) maxRecords() int {
	if r.Config.Records == nil {
		return defaultRecords
	}
	return *r.Config.Records
}

// check validates the members that all programs share, and returns how long the preview may run.
func (r Request) check(longest time.Duration) (timeout time.Duration, err error) {
	var members struct {
		Config map[string]json.RawMessage `json:"config"`
	}
	_ = json.Unmarshal(r.Body, &members) // it has been read before
	for name := range members.Config {
		// A misplaced mock would mislead. CDAP's clients list the stages, which here the program fixes.
		if !slices.Contains([]string{"input", "appPreviewConfig", "numOfRecordsPreview", "stages", "connections"}, name) {
			return 0, preview.Faultf("config has %.100q, and takes input, appPreviewConfig and numOfRecordsPreview.", name)
		}
	}
	switch minutes := r.Preview.Minutes; {
	case r.maxRecords() < 1 || r.maxRecords() > mostRecords:
		return 0, preview.Faultf("config.numOfRecordsPreview must be from 1 to %d.", mostRecords)
	case minutes == nil:
		return longest, nil
	case *minutes <= 0 || *minutes > longest.Minutes():
		return 0, preview.Faultf("preview.timeout is in minutes, above 0 and up to %g (NCMP_PREVIEW_TIMEOUT).", longest.Minutes())
	default:
		return time.Duration(*minutes * float64(time.Minute)), nil
	}
}

// summaryOf tells a preview from others in a list: its first operation and its comment, or its subscription.
func summaryOf(request []byte) string {
	var words []string
	for _, member := range gjson.GetManyBytes(request,
		"config.input.operations.0.operation", "config.input.operations.0.resourceIdentifier", "preview.runtimeArgs.comment", "config.input.subscriptionId") {
		if member.Str != "" {
			words = append(words, fmt.Sprintf("%.100s", member.Str))
		}
	}
	return safetext.Line(strings.Join(words, " "))
}
