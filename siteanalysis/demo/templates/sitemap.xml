<?xml version="1.0" encoding="UTF-8"?>
<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
  {% for page in pages if page.in_sitemap %}
  <url><loc>{{ origin }}{{ page.path }}</loc>{% if page.date %}<lastmod>{{ page.date }}</lastmod>{% endif %}</url>
  {% endfor %}
</urlset>
