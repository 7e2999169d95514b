package dev

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

const addressesFile = "dev.json"

// Addresses is the content of dev.json, which exists while the stack is up.
type Addresses struct {
	Gateway string         `json:"gateway"`
	Kafka   string         `json:"kafka"`
	Plugins []string       `json:"plugins"`
	PIDs    map[string]int `json:"pids"`
}

// Find returns the addresses of the stack that runs in dir.
func Find(dir string) (Addresses, error) {
	var addresses Addresses
	err := readJSON(filepath.Join(dir, addressesFile), &addresses)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("no local stack is running in %s", dir)
	}
	return addresses, err
}

// lockDir keeps a second stack out of a directory. A dev.json must not outlive the lock.
func lockDir(dir string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Join(dir, "logs"), 0o700); err != nil {
		return nil, err
	}
	lock, err := os.Create(filepath.Join(dir, "lock"))
	if err != nil {
		return nil, err
	}
	if syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		return nil, errors.Join(fmt.Errorf("a stack is running in %s already; stop it, or give another --dir", dir), lock.Close())
	}
	_ = os.Remove(filepath.Join(dir, addressesFile))
	return func() {
		_ = os.Remove(filepath.Join(dir, addressesFile))
		_ = lock.Close()
	}, nil
}

func readJSON(path string, into any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// writeJSON never lets a reader see half a file.
func writeJSON(path string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if err := os.WriteFile(path+".new", append(data, '\n'), 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}
