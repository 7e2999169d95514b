package settings

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const fileSuffix = "_FILE"

func isSecret(tag reflect.StructTag) bool {
	return tag.Get("secret") == "true"
}

// readSecret fills a secret from the file that <its name>_FILE names.
func readSecret(tag reflect.StructTag, value reflect.Value) error {
	name := tag.Get("envconfig")
	path := os.Getenv(name + fileSuffix)
	if !isSecret(tag) || path == "" {
		return nil
	}
	if value.String() != "" {
		return fmt.Errorf("%s and %[1]s%s are both set", name, fileSuffix)
	}
	secret, err := ReadSecretFile(name+fileSuffix, path)
	value.SetString(secret)
	return err
}

// ReadSecretFile returns the one line that a file holds, without its line break. setting names the file in errors.
func ReadSecretFile(setting, path string) (string, error) {
	data, err := os.ReadFile(path)
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), data)
	}
	if err != nil {
		// Unwrapped, since the path may be the secret itself, given to the wrong variable.
		if failure, ok := errors.AsType[*os.PathError](err); ok {
			err = failure.Err
		}
		return "", fmt.Errorf("%s cannot be read: %w", setting, err)
	}
	secret, rest, _ := strings.Cut(string(data), "\n")
	// Nobody can tell whether an outer space is a part of the secret or a slip.
	if secret = strings.TrimSuffix(secret, "\r"); secret == "" || secret != strings.TrimSpace(secret) || strings.ContainsRune(secret, 0) || strings.TrimSpace(rest) != "" {
		return "", fmt.Errorf("%s: %s must hold one line of text, with no space at either end", setting, path)
	}
	return secret, nil
}
