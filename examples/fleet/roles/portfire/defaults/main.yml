# Files on the controller. Those with secrets may be encrypted with ansible-vault.
portfire_package: portfire_0.1.0_amd64.deb
portfire_files:
  fleet.key: fleet.key
  database.password: database.password
  database-ca.pem: database-ca.pem
  aws.credentials: aws.credentials
  fullchain.pem: "{{ inventory_hostname }}/fullchain.pem"
  privkey.pem: "{{ inventory_hostname }}/privkey.pem"

portfire_address: "{{ ansible_facts.default_ipv4.address }}"

# Set these.
portfire_store_url: "{{ undef(hint='like postgresql://portfire@db.example.com/portfire?sslrootcert=/etc/portfire/database-ca.pem') }}"
portfire_bucket: "{{ undef(hint='the name of the bucket') }}"
portfire_region: us-east-1

# Any other settings, such as s3.endpoint or ports.url.
portfire_settings: {}
