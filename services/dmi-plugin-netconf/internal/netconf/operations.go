package netconf

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// MonitoringNamespace is that of ietf-netconf-monitoring (RFC 6022).
const MonitoringNamespace = "urn:ietf:params:xml:ns:yang:ietf-netconf-monitoring"

// Datastore is one that can be edited.
type Datastore string

// The datastores.
const (
	RunningDatastore   Datastore = "<running/>"
	CandidateDatastore Datastore = "<candidate/>"
)

// Get is the operation that reads configuration and state. filter is a subtree filter; an empty one reads everything.
func Get(filter string) string {
	return "<get>" + filterElement(filter) + "</get>"
}

// GetConfig is Get for the running configuration alone.
func GetConfig(filter string) string {
	return "<get-config><source><running/></source>" + filterElement(filter) + "</get-config>"
}

func filterElement(filter string) string {
	if filter == "" {
		return ""
	}
	return `<filter type="subtree">` + filter + "</filter>"
}

func (s *Session) do(ctx context.Context, format string, args ...any) error {
	_, err := s.Call(ctx, fmt.Sprintf(format, args...))
	return err
}

// Data sends an operation, and returns the data element of its reply.
func (s *Session) Data(ctx context.Context, operation string) (*Element, error) {
	reply, err := s.Call(ctx, operation)
	if err != nil {
		return nil, err
	}
	parsed, err := ParseElement(reply)
	return parsed.Child("data"), err
}

// GetSchema returns the text of a YANG module. Without a revision, the device chooses.
func (s *Session) GetSchema(ctx context.Context, name, revision string) (string, error) {
	if revision != "" {
		revision = "<version>" + escape(revision) + "</version>"
	}
	data, err := s.Data(ctx, `<get-schema xmlns="`+MonitoringNamespace+`"><identifier>`+escape(name)+"</identifier>"+revision+"<format>yang</format></get-schema>")
	return data.Text(), err
}

// Lock keeps other sessions from changing a datastore.
func (s *Session) Lock(ctx context.Context, target Datastore) error {
	return s.do(ctx, "<lock><target>%s</target></lock>", target)
}

// Unlock ends a Lock.
func (s *Session) Unlock(ctx context.Context, target Datastore) error {
	return s.do(ctx, "<unlock><target>%s</target></unlock>", target)
}

// EditConfig is one edit-config.
type EditConfig struct {
	Target Datastore
	// DefaultOperation is merge, replace or none.
	DefaultOperation string
	TestOnly         bool
	// Config is the XML inside the config element.
	Config string
}

// Edit asks the device to undo a failed edit, if it can.
func (s *Session) Edit(ctx context.Context, edit EditConfig) error {
	var options string
	if edit.TestOnly {
		options += "<test-option>test-only</test-option>"
	}
	if s.Can(RollbackOnError) {
		options += "<error-option>rollback-on-error</error-option>"
	}
	return s.do(ctx, "<edit-config><target>%s</target><default-operation>%s</default-operation>%s<config>%s</config></edit-config>",
		edit.Target, edit.DefaultOperation, options, edit.Config)
}

// ValidateCandidate checks it as a commit would.
func (s *Session) ValidateCandidate(ctx context.Context) error {
	return s.do(ctx, "<validate><source><candidate/></source></validate>")
}

// DiscardChanges sets the candidate back to the running configuration.
func (s *Session) DiscardChanges(ctx context.Context) error {
	return s.do(ctx, "<discard-changes/>")
}

// Commit makes the candidate the running configuration. It also confirms a CommitConfirmed, whose token it then needs.
func (s *Session) Commit(ctx context.Context, token string) error {
	return s.do(ctx, "<commit>%s</commit>", optional("persist-id", token))
}

// CommitConfirmed is a commit that the device undoes after timeout, unless it is confirmed.
// With a token, any session that has it can confirm. Without one only this session can, and its end undoes the commit.
func (s *Session) CommitConfirmed(ctx context.Context, timeout time.Duration, token string) error {
	return s.do(ctx, "<commit><confirmed/><confirm-timeout>%d</confirm-timeout>%s</commit>", timeout/time.Second, optional("persist", token))
}

// CancelCommit undoes a CommitConfirmed at once.
func (s *Session) CancelCommit(ctx context.Context, token string) error {
	return s.do(ctx, "<cancel-commit>%s</cancel-commit>", optional("persist-id", token))
}

// SaveToStartup makes the running configuration the one that the device starts with.
func (s *Session) SaveToStartup(ctx context.Context) error {
	return s.do(ctx, "<copy-config><target><startup/></target><source><running/></source></copy-config>")
}

// Kill ends another session, and so frees its locks.
func (s *Session) Kill(ctx context.Context, id string) error {
	return s.do(ctx, "<kill-session>%s</kill-session>", optional("session-id", id))
}

// ErrNoNotifications is Subscribe's error for a device without them.
var ErrNoNotifications = errors.New("the device sends no NETCONF notifications")

// Subscribe starts the default stream of notifications (RFC 5277). The session is then good only for NextNotification.
func (s *Session) Subscribe(ctx context.Context) error {
	if !s.Can(Notifications) {
		return ErrNoNotifications
	}
	return s.do(ctx, `<create-subscription xmlns="urn:ietf:params:xml:ns:netconf:notification:1.0"/>`)
}

func optional(name, text string) string {
	if text == "" {
		return ""
	}
	return "<" + name + ">" + escape(text) + "</" + name + ">"
}
