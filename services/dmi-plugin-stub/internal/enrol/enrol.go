// Package enrol registers the stub's devices with NCMP.
package enrol

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/pkg/certs"
	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/events"
)

const devicesPerCall = 5000

// Settings say what is registered. Without a gateway, nothing is.
type Settings struct {
	Gateway string `envconfig:"NCMP_STUB_GATEWAY_URL"`
	// URLs are how NCMP reaches the stub. The devices take them in turn.
	URLs         []string `envconfig:"NCMP_STUB_URLS" default:"grpc://localhost:9192,http://localhost:8092"`
	Devices      int      `envconfig:"NCMP_STUB_DEVICES" default:"10" zero:"allowed"`
	Prefix       string   `envconfig:"NCMP_STUB_DEVICE_PREFIX" default:"device-"`
	ModuleSetTag string   `envconfig:"NCMP_STUB_MODULE_SET_TAG" default:"stub"`

	Username string `envconfig:"NCMP_STUB_GATEWAY_USERNAME"`
	Password string `envconfig:"NCMP_STUB_GATEWAY_PASSWORD" secret:"true"`
	CAFile   string `envconfig:"NCMP_STUB_GATEWAY_CA_FILE"`
}

// Validate refuses URLs that NCMP would.
func (s Settings) Validate() error {
	if len(s.URLs) == 0 {
		return errors.New("NCMP_STUB_URLS is empty")
	}
	for _, u := range s.URLs {
		if _, err := dmi.ParseURL(u); err != nil {
			return fmt.Errorf("NCMP_STUB_URLS has %q, but %w", u, err)
		}
	}
	return nil
}

type handle struct {
	ID           string            `json:"cmHandle"`
	AlternateID  string            `json:"alternateId"`
	ModuleSetTag string            `json:"moduleSetTag"`
	Public       map[string]string `json:"publicCmHandleProperties"`
}

// Enrolment registers the devices.
type Enrolment struct {
	Settings
	http *http.Client
}

// New fails on a CA file that cannot be used.
func New(s Settings, log zerolog.Logger) (*Enrolment, error) {
	authorities, err := certs.Load(log, certs.Files{Prefix: "NCMP_STUB_GATEWAY", CA: s.CAFile})
	if err != nil {
		return nil, err
	}
	return &Enrolment{s, &http.Client{Transport: &http.Transport{DialTLSContext: authorities.DialHTTPS(&net.Dialer{}), ForceAttemptHTTP2: true, DisableKeepAlives: true}}}, nil
}

// Run registers the devices that NCMP does not know, and keeps trying until that is done or ctx ends.
func (s *Enrolment) Run(ctx context.Context) {
	if s.Gateway == "" {
		return
	}
	for turn, pluginURL := range s.URLs {
		var handles []handle
		for n := turn + 1; n <= s.Devices; n += len(s.URLs) {
			id := s.Prefix + strconv.Itoa(n)
			protocol, _, _ := strings.Cut(pluginURL, ":")
			handles = append(handles, handle{id, "/SubNetwork=Lab/ManagedElement=" + id, s.ModuleSetTag, map[string]string{"protocol": protocol}})
		}
		for some := range slices.Chunk(handles, devicesPerCall) {
			for failures := 1; ; failures++ {
				err := s.register(ctx, pluginURL, some)
				if err == nil {
					break
				}
				if !backoff.Outage().Wait(ctx, failures) {
					return
				}
				zerolog.Ctx(ctx).Warn().Err(err).Msg("cannot register devices; will try again")
			}
		}
	}
	zerolog.Ctx(ctx).Info().Int("devices", s.Devices).Msg("registered")
}

func (s *Enrolment) register(ctx context.Context, pluginURL string, handles []handle) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	body, err := json.Marshal(map[string]any{"dmiPlugin": pluginURL, "createdCmHandles": handles})
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimSuffix(s.Gateway, "/")+"/ncmpInventory/v1/ch", bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	if s.Username != "" {
		request.SetBasicAuth(s.Username, s.Password)
	}
	response, err := s.http.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode == http.StatusOK {
		return err
	}
	return unlessKnownAlready(response.Status, answer)
}

func unlessKnownAlready(status string, answer []byte) error {
	var report struct {
		Failed []struct {
			ID   string      `json:"cmHandle"`
			Code events.Code `json:"errorCode"`
			Text string      `json:"errorText"`
		} `json:"failedCreatedCmHandles"`
	}
	if json.Unmarshal(answer, &report) != nil || report.Failed == nil {
		return fmt.Errorf("the gateway answered %s: %.500s", status, answer)
	}
	for _, failure := range report.Failed {
		if failure.Code != events.AlreadyExists {
			return fmt.Errorf("the gateway refused %s: %s", failure.ID, failure.Text)
		}
	}
	return nil
}
