// Package s3 is the channel store for Amazon S3 and the services that speak its protocol. It is a
// package of its own, so that only the games that import it link an S3 client.
package s3

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"github.com/greenroom/greenroom/loader/channel"
)

const (
	packCaching = "public, max-age=31536000, immutable"
	// A CDN that holds the pointer for a few seconds spares the bucket a fleet's polls.
	pointerCaching = "public, max-age=5"
)

// Config overrides the usual AWS settings. The zero value is a good default.
type Config struct {
	// Endpoint is the service's http or https address. Default: AWS_ENDPOINT_URL_S3,
	// AWS_ENDPOINT_URL, the profile's endpoint_url, or else Amazon's.
	Endpoint string
	// Region is the bucket's region. Default: AWS_REGION, AWS_DEFAULT_REGION, the profile's region,
	// or else the service is asked.
	Region string
}

// Open returns the channel at an address of the form s3://bucket/prefix.
//
// Credentials come from the environment, then from the profile in the shared files, then from the
// role of the pod, container or instance. They are looked up by the first request, and appear in no
// error. Open blocks only to read the shared config file, and may be called on any goroutine.
func Open(address string, config Config) (channel.WritableStore, error) {
	// The address is not quoted: it may hold credentials by mistake.
	rest, isS3 := strings.CutPrefix(address, "s3://")
	bucket, prefix, _ := strings.Cut(rest, "/")
	prefix = strings.Trim(prefix, "/")
	if !isS3 || s3utils.CheckValidBucketName(bucket) != nil || strings.ContainsAny(rest, "@?:") || prefix != "" && !fs.ValidPath(prefix) {
		return nil, errors.New("an S3 address must have the form s3://bucket/prefix")
	}
	result := &store{bucket: bucket, prefix: prefix, name: "s3://" + path.Join(bucket, prefix)}

	config = config.withDefaults()
	endpoint := &url.URL{Scheme: "https", Host: "s3.amazonaws.com"}
	var err error
	if config.Endpoint != "" {
		endpoint, err = url.Parse(config.Endpoint)
		if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" || endpoint.Host == "" || strings.Trim(endpoint.Path, "/") != "" {
			return nil, errors.New("the S3 endpoint must have the form http(s)://host:port")
		}
		result.name += " at " + endpoint.Host
	}
	secure := endpoint.Scheme == "https"
	if result.transport, err = minio.DefaultTransport(secure); err != nil {
		return nil, err
	}
	// The channel does the retrying, with a back-off that suits a fleet.
	result.client, err = minio.NewCore(endpoint.Host, &minio.Options{
		Creds: usualCredentials(), Secure: secure, Region: config.Region, Transport: result.transport, MaxRetries: 1,
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", result, err)
	}
	return result, nil
}

type store struct {
	client               *minio.Core
	transport            *http.Transport
	bucket, prefix, name string
}

func (s *store) String() string { return s.name }

func (s *store) CloseIdleConnections() { s.transport.CloseIdleConnections() }

func (s *store) Get(ctx context.Context, name, known string) (io.ReadCloser, string, error) {
	var options minio.GetObjectOptions
	if known != "" {
		if err := options.SetMatchETagExcept(known); err != nil {
			return nil, "", err
		}
	}
	content, info, _, err := s.client.GetObject(ctx, s.bucket, path.Join(s.prefix, name), options)
	return content, info.ETag, translate(err)
}

func (s *store) PutPack(ctx context.Context, name string, content io.Reader, size int64) error {
	_, err := s.client.Client.PutObject(ctx, s.bucket, path.Join(s.prefix, name), content, size, minio.PutObjectOptions{
		ContentType: "application/zip", CacheControl: packCaching, SendContentMd5: true,
	})
	return translate(err)
}

func (s *store) PutPointer(ctx context.Context, name string, content []byte, known string) error {
	options := minio.PutObjectOptions{ContentType: "application/json", CacheControl: pointerCaching, SendContentMd5: true}
	if known == "" {
		options.SetMatchETagExcept("*")
	} else {
		options.SetMatchETag(known)
	}
	_, err := s.client.Client.PutObject(ctx, s.bucket, path.Join(s.prefix, name), bytes.NewReader(content), int64(len(content)), options)
	// Amazon answers 409 to the loser of two writes in flight, and 404 if the object was deleted.
	if answer := minio.ToErrorResponse(err); answer.StatusCode == http.StatusPreconditionFailed ||
		answer.StatusCode == http.StatusConflict || answer.Code == minio.NoSuchKey {
		return channel.ErrConflict
	}
	return translate(err)
}

// translate keeps the status and the code of the service's answer. Its message is left out, since
// some repeat the access key or the signed request.
func translate(err error) error {
	answer, isAnswer := errors.AsType[minio.ErrorResponse](err)
	if !isAnswer || answer.StatusCode == 0 {
		if failure, ok := errors.AsType[*url.Error](err); ok {
			return failure.Err
		}
		return err
	}
	status := fmt.Sprintf("HTTP %d %s", answer.StatusCode, answer.Code)
	switch answer.StatusCode {
	case http.StatusNotModified:
		return channel.ErrUnchanged
	case http.StatusNotFound:
		return fmt.Errorf("%s: %w", status, fs.ErrNotExist)
	case http.StatusUnauthorized, http.StatusForbidden:
		return fmt.Errorf("%s: %w", status, fs.ErrPermission)
	}
	return errors.New(status)
}
